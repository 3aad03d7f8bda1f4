"""The paper's game: seats forecast the price, and their forecasts set it."""
