"""Prometheus metrics. No label holds an id, or anything else that a caller chooses."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from multicrit.service.live import LiveModel

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")


class Metrics(Collector):
    def __init__(self, live: LiveModel) -> None:
        self._live = live
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.requests = Histogram(
            "multicrit_request_seconds",
            "Time taken to answer.",
            ("method", "route", "status"),
            buckets=_BUCKETS,
            registry=self.registry,
        )

    def collect(self) -> Iterator[Metric]:
        live, replica = self._live, self._live.replica
        yield GaugeMetricFamily("multicrit_in_step", "1 while the model follows the store.", live.in_step)
        yield GaugeMetricFamily("multicrit_sequence", "The store's last commit that the model holds.", replica.sequence)
        yield GaugeMetricFamily(
            "multicrit_fitted_sequence", "The last commit that it was fitted on.", replica.fitted_at
        )
        refits = CounterMetricFamily("multicrit_refits", "Background refits.", labels=["outcome"])
        for outcome, count in live.refits.items():
            refits.add_metric([outcome], count)
        yield refits


class Timing:
    """Counts and times every request."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._requests = app, metrics.requests

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        started, status = time.perf_counter(), 500

        async def send_and_note(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        finally:
            method = scope["method"] if scope["method"] in _METHODS else "other"
            route = getattr(scope.get("route"), "path", "other")
            self._requests.labels(method, route, status).observe(time.perf_counter() - started)
