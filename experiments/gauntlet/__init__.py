"""Classic problems that the learner was not designed on. Each has a reference policy."""
