"""A score from held-out normal footage and anomalies made from it. No test clip or label comes here."""
