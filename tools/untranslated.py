"""Lists what each catalogue lacks, as entries to fill in, and what it no longer needs."""

import os
import sys
import tempfile


def main(folder):
    os.environ["BLENDER_USER_RESOURCES"] = folder
    import loader

    sys.path.append(str(loader.ROOT / "tests"))
    loader.enable(tempfile.mkdtemp(dir=folder))
    from sakuga.language import catalogue
    from translation import wording

    for language in catalogue.languages():
        lacking, unused = wording.missing(language), wording.unused(language)
        print(f"\n# language/{language}: {sum(map(len, lacking))} missing, {len(unused)} unused")
        print(wording.as_toml(lacking), *(f"# Unused: {text}" for text in unused), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
