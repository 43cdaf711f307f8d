// A turntable camera in Blender's axes: Z is up, and at a yaw of 0 it looks along +Y.

const MARGINS = [1.06, 1.18]; // What is nearer looks larger, which tells most on the height.
const HALF_LIFE = 0.06; // Seconds.
const STEEPEST = 1.5; // Radians.

class Camera {
  fov = 0.4; // Radians, from top to bottom.

  constructor(view) {
    this.view = view;
    this.size = view.size; // The width and height on show.
    this.reset();
  }

  reset() {
    this.yaw = this.view.yaw;
    this.pitch = 0.12;
    this.zoom = 1;
    this.offset = [0, 0, 0];
  }

  /** Ease toward the size that a clip needs. */
  fit(size, seconds) {
    const gaps = size.map((side, i) => (this.size[i] - side) * 0.5 ** (seconds / HALF_LIFE));
    const isThere = gaps.every((gap) => Math.abs(gap) <= 1e-3 * Math.max(...size));
    this.size = isThere ? size : size.map((side, i) => side + gaps[i]);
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
    const most = Math.max(...this.size);
    this.offset = this.offset.map((value, i) =>
      clamp(value + (right[i] * across + up[i] * upward) * height, -most, most),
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
    const [width, height] = this.size.map((side, i) => side * MARGINS[i]);
    const fitted = Math.max(height, width / aspect) / 2 / Math.tan(this.fov / 2);
    return Math.max(fitted, width) / this.zoom;
  }

  /** Where the camera is, when it looks at a point through a picture of that shape. */
  pose(focus, aspect) {
    const axes = this.axes();
    const distance = this.distance(aspect);
    const eye = axes.back.map((value, i) => focus[i] + this.offset[i] + value * distance);
    const { fov, yaw, zoom } = this;
    const [near, far] = [distance / 10, 4 * (distance + Math.max(...this.size))];
    return { ...axes, eye, distance, near, far, fov, yaw, zoom };
  }
}
