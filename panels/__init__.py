"""The sidebar, the menus and the guides in the viewport."""
