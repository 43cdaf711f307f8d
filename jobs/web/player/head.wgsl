// The shade of a face and the highlight ring of hair, as in Sakuga's head_shading.py.
//
// Directions are unit vectors in the head's space. Each field is above zero inside its shape.

fn unit(vector: vec2f) -> vec2f {
  return vector / max(length(vector), 1e-12);
}

fn levelLight(light: vec3f) -> vec2f {
  return unit(vec2f(light.x, light.y + STEEP_LIGHT * light.z * light.z));
}

fn cheek(place: vec3f, light: vec3f) -> f32 {
  return SIDE_ON - dot(place.xy * vec2f(1, FLATNESS), levelLight(light));
}

fn nose(place: vec3f, light: vec3f) -> f32 {
  let away = max(-levelLight(light).x * sign(place.x), 0);
  let along = max(place.z / NOSE_ABOVE, -place.z / NOSE_BELOW);
  return 1 - abs(place.x) / (NOSE_THINNEST + NOSE_WIDEST * away) - along;
}

// The share of the pixel that is in the ring.
fn ring(place: vec3f, light: vec3f, toEye: vec3f) -> f32 {
  let radius = max(length(place), 1e-12);
  let around = atan2(place.x, select(place.y, 1e-12, place.y == 0));
  var fullness = RING_FULLNESS;
  for (var i = 0; i < 3; i++) {
    fullness += RING_WAVES[i][1] * sin(RING_WAVES[i][0] * around);
  }
  let towards = dot(unit(place.xy), unit((2 * toEye + light).xy));
  let width = RING_WIDTH * fullness * saturate((towards - RING_FROM) / RING_FADE);
  let middle = RING_HEIGHT + RING_TILT * toEye.z + RING_JITTER * sin(RING_WAVES[1][0] * around + 1);
  let isScalp = radius > SCALP[0] && radius < SCALP[1];
  return coverage(width - abs(place.z / radius - middle)) * f32(isScalp && width > 0);
}

// The share of the pixel in which a field is above zero.
fn coverage(field: f32) -> f32 {
  return saturate(field / max(fwidth(field), 1e-6) + 0.5);
}
