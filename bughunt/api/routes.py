"""Routes, their guards, and the values that their clients control."""

from bughunt.concepts.routes.finder import route_around, route_of, routes
from bughunt.concepts.routes.inputs import ClientValue, client_input_in, client_values_in
from bughunt.concepts.routes.route import Route
