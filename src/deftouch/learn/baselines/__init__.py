"""What the papers compare their methods with, where that takes more than a setting."""
