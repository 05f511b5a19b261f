"""What a name, import, member or string stands for."""
