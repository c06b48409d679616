"""Admission webhooks and policies, as far as it takes to tell whether one is called for a Pod."""

from __future__ import annotations

from podledger.model.meta import LabelSelector, Object, Record


class AdmissionRule(Record):
    api_groups: tuple[str, ...] = ()
    operations: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()

    def matches(self, group: str, resource: str, operation: str) -> bool:
        return (
            not {"*", operation}.isdisjoint(self.operations)
            and not {"*", group}.isdisjoint(self.api_groups)
            and not {"*", "*/*", resource, f"{resource}/*"}.isdisjoint(self.resources)
        )


class Webhook(Record):
    rules: tuple[AdmissionRule, ...] = ()
    name: str = ""
    namespace_selector: LabelSelector | None = None
    object_selector: LabelSelector | None = None
    """An absent selector matches everything."""


class MatchConstraints(Record):
    resource_rules: tuple[AdmissionRule, ...] = ()
    namespace_selector: LabelSelector | None = None
    object_selector: LabelSelector | None = None


class PolicySpec(Record):
    match_constraints: MatchConstraints | None = None


class AdmissionHook(Object, kw_only=True):
    """A Mutating or ValidatingWebhookConfiguration, or a Mutating or ValidatingAdmissionPolicy."""

    webhooks: tuple[Webhook, ...] | None = None
    spec: PolicySpec | None = None

    @property
    def is_mutating(self) -> bool:
        return self.kind.startswith("Mutating")

    @property
    def parts(self) -> tuple[Webhook, ...]:
        """Its webhooks, or a policy as one."""
        if self.spec and (match := self.spec.match_constraints):
            return (Webhook(match.resource_rules, self.name, match.namespace_selector, match.object_selector),)
        return self.webhooks or ()

    @property
    def rules(self) -> list[AdmissionRule] | None:
        """None if they are unknown: an older snapshot kept only the name."""
        if self.webhooks is None and not self.parts:
            return None
        return [rule for webhook in self.parts for rule in webhook.rules]
