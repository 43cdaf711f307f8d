// The rim: a band of even width along the edges that have nothing near behind them.

@group(1) @binding(2) var solidDepths: texture_depth_multisampled_2d;

// The share of the pixel at `place` in which all is farther than `depth`.
fn clearShare(place: vec2i, depth: f32) -> f32 {
  let inside = clamp(place, vec2i(0), vec2i(textureDimensions(solidDepths)) - 1);
  var count = 0.0;
  for (var sample = 0; sample < SAMPLES; sample++) {
    count += f32(textureLoad(solidDepths, inside, sample) > depth);
  }
  return count / SAMPLES;
}

fn inPixels(clip: vec4f) -> vec2f {
  return (clip.xy / clip.w * vec2f(0.5, -0.5) + 0.5) * vec2f(textureDimensions(solidDepths));
}

// The share of the pixel that is in the rim, which begins where `inked` pixels of outline end.
fn rim(position: vec3f, normal: vec3f, light: vec3f, inked: f32) -> f32 {
  let toEye = normalize(view.eye - position);
  let aside = light - toEye * dot(light, toEye);
  // A flat face has no outward direction, and takes the light's.
  let outward = normal - toEye * dot(normal, toEye) + aside / max(length(aside), 1e-12) * 0.25;
  let beyond = position + outward / max(length(outward), 1e-12) * look.rimWidth;
  // A surface that is seen at a slant falls away within the rim's width, and is no gap for that.
  let fall = min(2 * look.rimWidth / max(abs(dot(normal, toEye)), 1e-3), 5 * look.rimGap);
  let behind = project(beyond - toEye * (look.rimGap + fall));

  let reached = inPixels(project(beyond));
  let probe = reached + unit(reached - inPixels(project(position))) * inked - 0.5;
  let corner = vec2i(floor(probe));
  let depth = behind.z / behind.w;
  let left = vec2f(clearShare(corner, depth), clearShare(corner + vec2i(0, 1), depth));
  let right = vec2f(clearShare(corner + vec2i(1, 0), depth), clearShare(corner + 1, depth));
  let column = mix(left, right, fract(probe.x));
  return mix(column[0], column[1], fract(probe.y));
}
