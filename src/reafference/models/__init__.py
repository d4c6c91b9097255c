"""The science: one short file for each model. Nothing here knows of pandas, fitting or plots."""
