// Starts the player, and draws whenever the frame, the view or the canvas has changed.

const NO_WEBGPU =
  "This page needs WebGPU, which this browser does not offer. Open it in a recent Chrome, " +
  "Edge, Safari or Firefox with graphics acceleration on, from a file or an https address.";

function say(text) {
  element("message").textContent = text;
  element("message").hidden = !text;
}

async function start() {
  const adapter = await navigator.gpu?.requestAdapter();
  if (!adapter) return say(NO_WEBGPU);
  const [device, character] = await Promise.all([adapter.requestDevice(), loadCharacter()]);
  device.lost.then(() => say("The graphics device was lost. Reload the page."));

  const canvas = element("view");
  const renderer = await Renderer.create(device, canvas, character);
  const playback = new Playback(character);
  const camera = new Camera(character.view);
  const pose = () =>
    camera.pose(row(playback.clip.focus, playback.frame), canvas.width / canvas.height);
  const draw = () => renderer.draw(playback.clip, playback.frame, pose());

  const updateBar = connectBar(character, playback, camera);
  connectKeyboard(character, playback, camera);
  connectPointers(canvas, camera, async (x, y) => {
    if (!playback.oneShot) return;
    draw();
    if (await renderer.covers(x, y)) playback.play(playback.oneShot);
  });

  let fitted, shown, before;
  let isBusy = false;
  function tick(now) {
    requestAnimationFrame(tick);
    const seconds = Math.max(now - (before ?? now), 0) / 1000;
    playback.advance(seconds);
    camera.fit(playback.clip.size, seconds);
    before = now;
    if (isBusy) return; // A slow GPU drops frames, and does not queue them.

    const size = [canvas.clientWidth, canvas.clientHeight].map((side) => side * devicePixelRatio);
    if (fitted !== String(size)) renderer.resize(...size);
    fitted = String(size);

    const { clip, frame, playing } = playback;
    const state = JSON.stringify([character.clips.indexOf(clip), frame, playing, size, pose()]);
    if (state === shown) return;
    shown = state;
    updateBar();
    draw();
    isBusy = true;
    device.queue.onSubmittedWorkDone().then(() => (isBusy = false));
  }
  tick(performance.now());
  say("");
  window.sakuga = { character, playback, camera, pose };
}

start().catch((error) => {
  say(`The character cannot be shown: ${error.message}`);
  throw error;
});
