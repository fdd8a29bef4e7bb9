"""What crosses a U-Net skip."""
