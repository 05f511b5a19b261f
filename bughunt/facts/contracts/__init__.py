"""What the project's own functions, classes and modules offer, and the uses that ask for something else.

The topic of the models is `signatures`. A call with the role `forward` runs its argument number `at` later, with the
arguments after it, less its `own_options`; `is_partial` when more may be added then. With the role `forward_packed`,
the function is the keyword `target`, beside `args` and `kwargs`. A library lists the decorators that keep a
function's parameters (`keep_parameters`), the decorators and bases that make a constructor of a class's fields
(`construct_from_fields`), the bases that add no members of their own (`empty_bases`), those that make a class a mere
description (`interfaces`), and the packages whose users keep a folder of the same name (`name_a_folder`).
"""

TOPIC = "signatures"
