"""Bias: where a judge errs more than elsewhere, and what can talk it into a pass."""

from judgetrust.calibration.audit.stored import Audit, audit_run

__all__ = ["Audit", "audit_run"]
