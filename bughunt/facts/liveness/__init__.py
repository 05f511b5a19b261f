"""Whether anything can lead to a piece of code. The answer is "yes" wherever the trail is lost.

The topic of the models is `conventions`: what frameworks reach with no import and no call. A library lists, as regular
expressions, the paths of the files that are `loaded_by_name`, the functions and methods that are `called_by_name`,
those that an ORM calls on its models (`model_hooks`), the bases whose subclasses do nothing until they are named
(`mounted_bases`), and the code that makes `servers` or that loads files by a computed name (`loaders`). It lists by
name the decorators whose functions run only where they are named (`inert_decorators`), and the packages that load
whole folders (`autoloaders`). A file in `named_by_setting` is a host's to load unless the project has that setting.
"""

TOPIC = "conventions"
