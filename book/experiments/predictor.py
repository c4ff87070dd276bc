TINY_SETTINGS = {"teams": 1, "epochs": 3, "folds": 2, "table_steps": 30}
