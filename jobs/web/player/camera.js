// A turntable camera in Blender's axes: Z is up, and at a yaw of 0 it looks along +Y.

const MARGIN = 1.12;
const STEEPEST = 1.5; // Radians.

class Camera {
  fov = 0.4; // Radians, from top to bottom.

  constructor(view) {
    this.view = view;
    this.size = Math.max(...view.size);
    this.reset();
  }

  reset() {
    this.yaw = this.view.yaw;
    this.pitch = 0.12;
    this.zoom = 1;
    this.offset = [0, 0, 0];
  }

  orbit(yaw, pitch) {
    this.yaw += yaw;
    this.pitch = clamp(this.pitch + pitch, -STEEPEST, STEEPEST);
  }

  magnify(factor) {
    this.zoom = clamp(this.zoom * factor, 0.25, 12);
  }

  /** Slide the view by parts of the picture's height. */
  pan(across, upward, aspect) {
    const { right, up } = this.axes();
    const height = 2 * this.distance(aspect) * Math.tan(this.fov / 2);
    this.offset = this.offset.map((value, i) =>
      clamp(value + (right[i] * across + up[i] * upward) * height, -this.size, this.size),
    );
  }

  axes() {
    const [sinYaw, cosYaw] = [Math.sin(this.yaw), Math.cos(this.yaw)];
    const [sinPitch, cosPitch] = [Math.sin(this.pitch), Math.cos(this.pitch)];
    return {
      right: [cosYaw, sinYaw, 0],
      up: [-sinYaw * sinPitch, cosYaw * sinPitch, cosPitch],
      back: [sinYaw * cosPitch, -cosYaw * cosPitch, sinPitch],
    };
  }

  distance(aspect) {
    const [width, height] = this.view.size;
    const fitted = (MARGIN * Math.max(height, width / aspect)) / 2 / Math.tan(this.fov / 2);
    return Math.max(fitted, this.size) / this.zoom;
  }

  /** Where the camera is, when it looks at a point through a picture of that shape. */
  pose(focus, aspect) {
    const axes = this.axes();
    const distance = this.distance(aspect);
    const eye = axes.back.map((value, i) => focus[i] + this.offset[i] + value * distance);
    return { ...axes, eye, distance, fov: this.fov, yaw: this.yaw };
  }
}
