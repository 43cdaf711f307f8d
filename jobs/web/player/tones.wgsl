// Cel tones and inks, by the formulas of Sakuga's shader nodes and lines. Colours are linear.

struct Look {
  tints: array<vec4f, 5>,
  thresholds: vec4f,
  light: vec3f,
  richness: f32,
  rimColour: vec3f,
  rimWidth: f32,
  shadeTint: vec3f,
  hasShade: f32,
  inkColour: vec3f,
  inkBrightness: f32, // Negative for an ink of one colour.
  darkest: f32,
  author: f32,
  cleanFace: f32,
  ring: f32,
  rimGap: f32,
  pressure: f32,
  hasShadeImage: f32,
  sphere: f32, // 0 for none, 1 to multiply and 2 to add.
}

@group(0) @binding(1) var<uniform> look: Look;

fn peak(colour: vec3f) -> f32 {
  return max(max(colour.r, colour.g), max(colour.b, 1e-6));
}

fn screened(colour: vec3f, light: vec3f) -> vec3f {
  return colour + (1 - colour) * light;
}

// How much of the pixel lies past each threshold, which smooths the borders between tones.
fn pastThresholds(brightness: f32) -> vec4f {
  return saturate((look.thresholds - brightness) / max(fwidth(brightness), 1e-6) + 0.5);
}

// The same for a face that is shaded as one shape, of which `shade` is turned from the light.
fn pastOnFace(shade: f32, bias: f32) -> vec4f {
  let inShadow = min(look.thresholds[0] - BELOW_THRESHOLD, 0.5);
  return mix(pastThresholds(1 + bias), pastThresholds(inShadow + bias), shade);
}

fn toned(base: vec3f, past: vec4f, authorTint: vec3f, region: u32) -> vec3f {
  let lit = look.tints[0].rgb;
  let depth = dot(past, vec4f(1)) / look.darkest;
  var tint = lit;
  for (var i = 0; i < 4; i++) {
    tint += past[i] * (look.tints[i + 1].rgb - look.tints[i].rgb);
  }
  tint *= mix(vec3f(1), base / peak(base), look.richness * depth);
  tint = mix(tint, lit, look.cleanFace * f32(region == FACE) * (1 - FACE_SHADE));
  tint = mix(tint, lit * mix(vec3f(1), authorTint, depth), look.author * look.hasShade);
  return base * mix(tint, lit, look.cleanFace * f32(region == FEATURE) * (1 - FEATURE_SHADE));
}

// What the hair's ring is screened with. `lit` is the share of the pixel that has the lit tone.
fn ringLight(base: vec3f, lit: f32) -> vec3f {
  let hair = base * look.tints[0].rgb;
  return mix(vec3f(1), hair / peak(hair), RING_HUE) * look.ring * mix(RING_IN_SHADE, 1, lit);
}

// Squared, a colour deepens as it darkens, and does not turn grey.
fn inkOn(surface: vec3f) -> vec3f {
  let base = clamp(surface, vec3f(1e-4), vec3f(1));
  let darkened = base * base / peak(base) * look.inkBrightness;
  return select(darkened, look.inkColour, look.inkBrightness < 0);
}
