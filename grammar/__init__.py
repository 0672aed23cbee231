"""The Lark grammar of dicelang, as package data."""
