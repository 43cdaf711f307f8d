// Which frame of which clip is on show. It knows nothing of the page or the GPU.

const LONGEST_PAUSE = 0.5; // Seconds. A hidden tab or a stall does not skip the clip.

class Playback {
  constructor({ clips, fps, idle, oneShot }) {
    this.fps = fps;
    this.idle = clips[idle];
    this.oneShot = clips[oneShot];
    this.play(this.idle ?? clips[0]);
  }

  /** Whole frames only: the page shows the poses that the animator saw, and none between. */
  get frame() {
    return Math.floor(this.time);
  }

  get lastFrame() {
    return this.clip.length - 1;
  }

  play(clip) {
    this.clip = clip;
    this.time = 0; // In frames.
    this.playing = true;
  }

  /** Play a clip from the list. A one-shot is then also what a click plays. */
  choose(clip) {
    if (!clip.loop) this.oneShot = clip;
    this.play(clip);
  }

  toggle() {
    const hasEnded = !this.clip.loop && this.frame === this.lastFrame;
    if (!this.playing && hasEnded) this.time = 0;
    this.playing = !this.playing;
  }

  seek(frame) {
    this.time = clamp(frame, 0, this.lastFrame);
    this.playing = false;
  }

  advance(seconds) {
    if (!this.playing) return;
    this.time += Math.min(seconds, LONGEST_PAUSE) * this.fps;
    if (!this.clip.loop && this.time >= this.clip.length) {
      if (!this.idle) return this.seek(this.lastFrame);
      this.time -= this.clip.length;
      this.clip = this.idle;
    }
    this.time %= this.clip.length;
  }
}
