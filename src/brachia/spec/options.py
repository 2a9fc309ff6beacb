"""Settings that hold for a whole model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from brachia.spec.element import Checked, Vector

Integrator = Literal["euler", "implicitfast", "implicit", "midpoint", "rk4", "adaptive"]
# Memory for max_contacts is set aside before the first step, and a step cannot be interrupted.
LIMITS = {"max_contacts": 1_000_000, "solver_iterations": 100_000_000}


@dataclass(kw_only=True, eq=False)
class Options(Checked):
    """How a model is stepped, and how its masses are found."""

    timestep: float = 0.002
    gravity: Vector = (0.0, 0.0, -9.81)
    magnetic: Vector = (0.0, -0.5, 0.0)  # the field that magnetometers read
    density: float = 0.0  # of the fluid around the bodies: 1.2 for air, 1000 for water
    viscosity: float = 0.0  # dynamic [Pa s]: 1.8e-5 for air, 1e-3 for water
    wind: Vector = (0.0, 0.0, 0.0)  # the fluid's velocity
    integrator: Integrator = "euler"
    adaptive_tolerance: float = 1e-9  # relative and absolute, of the adaptive integrator

    # switches
    contact: bool = True
    limits: bool = True
    equalities: bool = True
    frictionloss: bool = True
    springs: bool = True
    dampers: bool = True
    actuation: bool = True
    clampctrl: bool = True
    eulerdamp: bool = True  # "euler" takes joint damping implicitly
    filterparent: bool = True  # a body does not collide with its parent
    disabled_groups: tuple[int, ...] = ()  # of actuators

    # the impulse solver
    soft_contact: bool = False  # contacts, limits and equalities yield by their solref and solimp
    solver_tolerance: float = 1e-8  # on constraint velocities [m/s, rad/s]
    solver_iterations: int = 10_000
    rest_speed: float = 0.02  # slower impacts do not rebound [m/s, rad/s]
    recovery_speed: float = 0.5  # at which a shallow penetration is corrected [m/s, rad/s]
    max_contacts: int | None = None  # None: chosen from the geoms

    # masses
    inertiafromgeom: Literal["auto", "always", "never"] = "auto"
    inertiagrouprange: tuple[int, int] = (0, 5)
    boundmass: float = 0.0
    boundinertia: float = 0.0
    settotalmass: float | None = None
    repair_inertia: bool = False  # replace an impossible inertia by a near possible one

    @property
    def passive(self) -> bool:
        """With springs and dampers both off, so are gravity compensation and the fluid."""
        return self.springs or self.dampers

    def check(self) -> None:
        """Also refuse a negative fluid, and a count beyond its limit."""
        super().check()
        self.require_nonnegative("density", "viscosity")
        for name, limit in LIMITS.items():
            if (getattr(self, name) or 0) > limit:
                raise self.error(f"{name} must be at most {limit:,}, not {getattr(self, name)}")
