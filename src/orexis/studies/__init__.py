"""Studies: agents × settings × seeds, trained, evaluated and stored."""
