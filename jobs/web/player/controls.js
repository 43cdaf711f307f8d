// The clip list, the bar, the keyboard, the mouse and touch.

const CLICK_REACH = 6; // CSS pixels. A pointer that travels further is dragging.
const TURN_PER_PIXEL = 0.008;
const TURN_PER_KEY = Math.PI / 18;
const ZOOM_PER_KEY = 1.2;

/** Fill the list and wire the bar. Returns a function that brings both up to date. */
function connectBar({ clips }, playback, camera) {
  // FBX files put the armature's name before each clip's.
  const prefix = clips[0].name.slice(0, clips[0].name.lastIndexOf("|") + 1);
  const isShared = clips.every(({ name }) => name.startsWith(prefix) && name !== prefix);
  const buttons = clips.map((clip) => {
    const button = document.createElement("button");
    const label = isShared ? clip.name.slice(prefix.length) : clip.name;
    const words = label.split(/(?<=_)/).flatMap((word) => [word, document.createElement("wbr")]);
    button.appendChild(document.createElement("span")).append(...words);
    button.dataset.kind = clip.length === 1 ? "pose" : clip.loop ? "loop" : "once";
    button.onclick = () => playback.choose(clip);
    return button;
  });
  element("clips").append(...buttons);
  const isTouch = matchMedia("(hover: none)").matches;
  const [zoom, press] = isTouch ? ["Pinch", "Tap"] : ["Scroll", "Click"];
  element("hint").textContent = `Drag to orbit · ${zoom} to zoom`;
  if (playback.oneShot) element("hint").append(` · ${press} the character`);

  const scrubber = element("scrubber");
  scrubber.oninput = () => playback.seek(scrubber.valueAsNumber);
  scrubber.onpointerdown = () => playback.seek(playback.frame);
  element("play").onclick = () => playback.toggle();
  element("reset").onclick = () => camera.reset();

  let marked;
  return () => {
    const { clip, frame, lastFrame, playing } = playback;
    if (clip !== marked) {
      const current = buttons[clips.indexOf(clip)];
      for (const button of buttons) button.setAttribute("aria-current", button === current);
      // The list stays put for a return to idle, since the viewer is working through it.
      const to = marked ? "nearest" : "center";
      if (!marked || clip !== playback.idle) current.scrollIntoView({ block: to, inline: to });
      marked = clip;
    }
    scrubber.disabled = element("play").disabled = lastFrame === 0;
    scrubber.max = lastFrame;
    scrubber.value = frame;
    element("frame").textContent = `${clip.start + frame} / ${clip.start + lastFrame}`;
    element("play").setAttribute("aria-label", playing ? "Pause" : "Play");
  };
}

function connectKeyboard({ clips }, playback, camera) {
  const neighbour = (step) => clips.at((clips.indexOf(playback.clip) + step) % clips.length);
  const actions = {
    " ": () => playback.toggle(),
    Enter: () => playback.oneShot && playback.play(playback.oneShot),
    ArrowLeft: () => playback.seek(playback.frame - 1),
    ArrowRight: () => playback.seek(playback.frame + 1),
    ArrowUp: () => playback.choose(neighbour(-1)),
    ArrowDown: () => playback.choose(neighbour(1)),
    a: () => camera.orbit(-TURN_PER_KEY, 0),
    d: () => camera.orbit(TURN_PER_KEY, 0),
    w: () => camera.orbit(0, TURN_PER_KEY),
    s: () => camera.orbit(0, -TURN_PER_KEY),
    "+": () => camera.magnify(ZOOM_PER_KEY),
    "=": () => camera.magnify(ZOOM_PER_KEY),
    "-": () => camera.magnify(1 / ZOOM_PER_KEY),
    0: () => camera.reset(),
  };
  addEventListener("keydown", (event) => {
    const pressesButton = event.key === "Enter" && event.target instanceof HTMLButtonElement;
    const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
    if (pressesButton || isShortcut || !(event.key in actions)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/** `onClick` is given a point in parts of the canvas's width and height. */
function connectPointers(canvas, camera, onClick) {
  const pointers = new Map();
  let travel = 0;

  const pan = (x, y) => {
    const { clientWidth, clientHeight } = canvas;
    camera.pan(-x / clientHeight, y / clientHeight, clientWidth / clientHeight);
  };
  canvas.onpointerdown = (event) => {
    element("hint").hidden = true;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, event);
    travel = pointers.size > 1 || event.button ? Infinity : 0;
  };
  canvas.onpointermove = (event) => {
    const last = pointers.get(event.pointerId);
    if (!last) return;
    pointers.set(event.pointerId, event);
    const [x, y] = [event.x - last.x, event.y - last.y];
    const other = [...pointers.values()].find((each) => each !== event);
    travel += Math.hypot(x, y);
    if (other) {
      const spread = (finger) => Math.max(Math.hypot(finger.x - other.x, finger.y - other.y), 1);
      camera.magnify(spread(event) / spread(last));
      pan(x / 2, y / 2);
    } else if (event.shiftKey || event.buttons > 1) {
      pan(x, y);
    } else {
      camera.orbit(-x * TURN_PER_PIXEL, y * TURN_PER_PIXEL);
    }
  };
  canvas.onpointerup = (event) => {
    if (pointers.delete(event.pointerId) && travel < CLICK_REACH) {
      onClick(event.offsetX / canvas.clientWidth, event.offsetY / canvas.clientHeight);
    }
  };
  canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
  canvas.oncontextmenu = (event) => event.preventDefault();

  const zoom = (event) => {
    event.preventDefault();
    element("hint").hidden = true;
    const pixels = event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30);
    // A pinch on a trackpad arrives as small steps with Ctrl held.
    const before = camera.zoom;
    camera.magnify(Math.exp(-clamp(pixels * (event.ctrlKey ? 6 : 1), -200, 200) / 600));
    // What is under the pointer stays there.
    const growth = camera.zoom / before - 1;
    pan(
      (canvas.clientWidth / 2 - event.offsetX) * growth,
      (canvas.clientHeight / 2 - event.offsetY) * growth,
    );
  };
  canvas.addEventListener("wheel", zoom, { passive: false });
}
