"""How much the default look flickers on real characters, beside that of the first release.

`SAKUGA_DANCERS` narrows the characters, and `SAKUGA_SHEETS` names a folder for contact sheets.
"""

import look


def run():
    for name, path, checkouts in look.dancers():
        own, released = (look.measured(each, path, "flicker") for each in checkouts)
        for shot, share in own.items():
            yield f"Flicker of {name}: {shot}", f"{share:.2%}", f"release: {released[shot]:.2%}"
