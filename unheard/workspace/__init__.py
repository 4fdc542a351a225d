"""The one folder that holds all state: its layout, its settings and its publications."""
