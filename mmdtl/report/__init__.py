"""``adapt``: fitting and scoring on a user's own tables, and the report on that."""
