"""Result records to tables, figures and pages. Nothing here runs a subject."""
