"""Admission webhooks and policies, as far as it takes to tell whether one is called for Pods."""

from __future__ import annotations

from podledger.model.meta import Object, Record


class AdmissionRule(Record):
    api_groups: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()


class Webhook(Record):
    rules: tuple[AdmissionRule, ...] = ()


class MatchConstraints(Record):
    resource_rules: tuple[AdmissionRule, ...] = ()


class PolicySpec(Record):
    match_constraints: MatchConstraints | None = None


class AdmissionHook(Object, kw_only=True):
    """A Mutating or ValidatingWebhookConfiguration, or a Mutating or ValidatingAdmissionPolicy."""

    webhooks: tuple[Webhook, ...] | None = None
    spec: PolicySpec | None = None

    @property
    def rules(self) -> list[AdmissionRule] | None:
        """None if they are unknown: an older snapshot kept only the name."""
        if self.spec and self.spec.match_constraints:
            return list(self.spec.match_constraints.resource_rules)
        if self.webhooks is None:
            return None
        return [rule for webhook in self.webhooks for rule in webhook.rules]
