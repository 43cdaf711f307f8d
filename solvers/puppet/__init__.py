"""Interactive posing: the user drags one joint, and the body follows while pinned joints stay."""
