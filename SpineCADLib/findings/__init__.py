"""One module for each kind of finding. `catalogue.FINDINGS` lists them."""
