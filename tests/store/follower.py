"""An outsider's program, which knows only the eventsourcing library and the public names.

It prints a line of JSON for each event that it follows, until its standard input is closed.
Its arguments are the topics to follow.
"""

import json
import sys

from eventsourcing.popo import POPOTrackingRecorder
from eventsourcing.projection import Projection, ProjectionRunner

from mission_es import MissionApplication

missions = MissionApplication()


class Printing(Projection):
    topics = tuple(sys.argv[1:])

    def process_event(self, record, tracking):
        seen = {"position": tracking.notification_id, "type": record.event.name}
        if record.stream in missions.repository:
            mission = missions.repository.get(record.stream, version=record.version)
            seen |= {"status": mission.root.status, "result": mission.root.result}
        self.view.insert_tracking(tracking)
        print(json.dumps(seen), flush=True)


with ProjectionRunner(
    application_class=MissionApplication, projection_class=Printing, view_class=POPOTrackingRecorder
):
    sys.stdin.read()
