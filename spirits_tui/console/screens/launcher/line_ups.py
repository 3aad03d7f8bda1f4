"""The presets that the launcher lists, under the titles that it gives them."""

LIVE_BUBBLE = "smollm3-bubble"
"""The preset behind "Six models, live" in the first list."""

LINE_UPS = {
    "models on a laptop": {
        "smollm3-calm": "The bubble's calm twin",
        "starter": "The paper's market",
        "smollm2": "A smaller model",
        "news": "Only half get the news",
        "starter-gpu": "A larger model, for a GPU",
        "plumbing": "A tiny model, as a test",
    },
    "rules alone": {
        "rules": "Six different rules",
        "negative": "Negative feedback",
        "positive": "Positive feedback",
        "shock": "The fundamental jumps",
        "large": "A hundred seats",
    },
    "the paper's": {
        "paper-single": "Six Qwen3-14B",
        "paper-frontier": "Six Gemini 3 Flash",
        "paper-mixed": "Six different models",
        "paper-qwen-gemini": "Gemini among five Qwen3",
        "paper-qwen-gpt": "GPT among five Qwen3",
    },
    "the paper's, with newer models": {
        "current-frontier": "Six of a newer Gemini",
        "current-mixed": "Six different, two newer",
        "current-qwen-gemini": "Newer Gemini among Qwen3",
        "current-qwen-gpt": "Newer GPT among Qwen3",
    },
}
"""Under each heading of the list, the names of its presets with their titles."""

TRADING_LINE_UPS = {
    "watch": {
        "trading-smollm3": "Six models trade, live",
        "trading": "Six rules trade",
        "trading-ssw": "Shares that lose value",
    },
    "play": {"trade-a-seat": "Trade for yourself"},
}
"""The same, for the list of trading markets."""

STAND_IN_MARKETS = {
    "As six Qwen3-14B": "6xstandin:qwen3-14b",
    "As the mixed market": "standin:qwen3-14b,standin:olmo3-7b-think,standin:r1-llama-8b,"
    "standin:gemma3-27b,standin:gemini-3-flash,standin:gpt-5-mini",
    "You among five": "human,5xstandin:qwen3-14b",
}
"""The seats of each market of stand-ins, by its title."""
