"""Real Qt 5 objects behind proxies that keep PythonQt's rules, which differ from PyQt's.

- A Qt property reads as a value, and hides the getter of the same name.
- Python attributes can't be put on a Qt object, and Qt methods take no keywords.
- Signals are connected by signature, and their arguments fill every parameter of the slot, defaults too.
"""

import inspect
import types

from PyQt5 import QtCore, QtGui, QtWidgets, sip


def wrap(value):
    if isinstance(value, list | tuple):
        return tuple(map(wrap, value))
    return Proxy(value) if isinstance(value, QtCore.QObject | QtWidgets.QTableWidgetItem) else value


def unwrap(value):
    return value.real if isinstance(value, Proxy | ClassProxy) else value


def _positional(function):
    return lambda *args: wrap(function(*map(unwrap, args)))


class Proxy:
    def __init__(self, real):
        vars(self)["real"] = real

    def __eq__(self, other):
        return self.real is unwrap(other)

    def __hash__(self):
        return id(self.real)

    def _property(self, name):
        name = "objectName" if name == "name" else name
        is_property = isinstance(self.real, QtCore.QObject) and self.real.metaObject().indexOfProperty(name) >= 0
        return name if is_property and name != "singleShot" else None  # QTimer's static method hides that one

    def __getattr__(self, name):
        if found := self._property(name):
            return wrap(self.real.property(found))
        member = getattr(self.real, name)
        if isinstance(member, QtCore.pyqtBoundSignal):
            raise AttributeError(f"Connect to {name} by its signature, which picks the overload")
        return _positional(member) if callable(member) else member

    def __setattr__(self, name, value):
        if not (self._property(name) and self.real.setProperty(self._property(name), unwrap(value))):
            raise AttributeError(f"{type(self.real).__name__}.{name} can't be set to {value!r}")

    def connect(self, signature, slot):
        # A Python stand-in can't declare C++ pointer types, so it lists its signals itself.
        signal = getattr(self.real, "SIGNALS", {}).get(signature)
        if signal is None and self.real.metaObject().indexOfSignal(signature) < 0:
            raise AttributeError(f"{type(self.real).__name__} has no signal {signature}")
        name, _, parameters = signature.partition("(")
        count = 0 if parameters == ")" else parameters.count(",") + 1
        accepted = inspect.signature(slot, follow_wrapped=False).parameters.values()
        if not any(parameter.kind is parameter.VAR_POSITIONAL for parameter in accepted):
            count = min(count, len(accepted))
        getattr(self.real, signal or name).connect(lambda *args: slot(*wrap(args[:count])))
        return True


class ClassProxy:
    def __init__(self, real):
        self.real = real

    def __call__(self, *args):
        return _positional(self.real)(*args)

    def __mro_entries__(self, _bases):
        """A subclass is a real Qt class, whose event filter is handed proxies."""

        class Base(self.real):
            def __init_subclass__(cls):
                if method := vars(cls).get("eventFilter"):
                    cls.eventFilter = lambda self, *args: method(self, *wrap(args))

        return (Base,)

    def __getattr__(self, name):
        member = getattr(self.real, name)
        if isinstance(member, type | sip.wrappertype):
            raise AttributeError(f"PythonQt has no scoped enum {name}")
        return _positional(member) if callable(member) else member


def qt_module(**extras):
    """The module `qt`: every class of QtCore, QtGui and QtWidgets, and `extras`."""

    def find(name):
        for home in (QtWidgets, QtGui, QtCore):
            if name.startswith("Q") and hasattr(home, name):
                return ClassProxy(getattr(home, name))
        raise AttributeError(name)

    module = types.ModuleType("qt")
    vars(module).update(extras, __getattr__=find)
    return module
