"""From a source's batches to the store: masking, merging and summarising."""
