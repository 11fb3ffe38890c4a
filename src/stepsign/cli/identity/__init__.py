"""Commands about people, agents and their keys."""
