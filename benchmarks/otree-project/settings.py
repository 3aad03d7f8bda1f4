"""An oTree project that plays the paper's market, as the peer of the benchmark `classroom`."""

SESSION_CONFIGS = [
    {"name": "forecast", "app_sequence": ["forecast"], "num_demo_participants": 6, "periods": 50}
]
SESSION_CONFIG_DEFAULTS = {"real_world_currency_per_point": 1.0, "participation_fee": 0.0}
LANGUAGE_CODE = "en"
REAL_WORLD_CURRENCY_CODE = "USD"
USE_POINTS = True
ADMIN_USERNAME = "admin"
SECRET_KEY = "this project only ever listens on loopback"
