"""An env behind other libraries' interfaces."""
