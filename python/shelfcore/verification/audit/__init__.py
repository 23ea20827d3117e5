"""Many photos against one or more campaigns, with tables and a report for the auditor."""

from shelfcore.verification.audit.job import AuditSummary, audit_photos
from shelfcore.verification.audit.records import PhotoRecord, read_results

__all__ = ["AuditSummary", "PhotoRecord", "audit_photos", "read_results"]
