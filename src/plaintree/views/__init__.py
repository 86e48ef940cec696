"""A model as people read it: text, arithmetic, rules, reasons, pictures and the report."""
