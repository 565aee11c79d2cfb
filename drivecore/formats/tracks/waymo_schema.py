"""The fields that we read of Waymo's `Scenario` message, declared at run time.

Waymo's own package pins an old TensorFlow, and generated code would pin protobuf.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# message -> field -> (number, type). "*" marks a repeated field. Enums are read as integers.
MESSAGES = {
    "Scenario": {
        "timestamps_seconds": (1, "double*"),
        "tracks": (2, "Track*"),
        "scenario_id": (5, "bytes"),
        "dynamic_map_states": (7, "DynamicMapState*"),
        "map_features": (8, "MapFeature*"),
        "current_time_index": (10, "int32"),
        "tracks_to_predict": (11, "RequiredPrediction*"),
    },
    "RequiredPrediction": {"track_index": (1, "int32")},
    "Track": {"id": (1, "int32"), "object_type": (2, "int32"), "states": (3, "ObjectState*")},
    "ObjectState": {
        "center_x": (2, "double"),
        "center_y": (3, "double"),
        "length": (5, "float"),
        "width": (6, "float"),
        "heading": (8, "float"),
        "velocity_x": (9, "float"),
        "velocity_y": (10, "float"),
        "valid": (11, "bool"),
    },
    "DynamicMapState": {"lane_states": (1, "LaneState*")},
    "LaneState": {"lane": (1, "int64"), "state": (2, "int32")},
    "MapFeature": {
        "id": (1, "int64"),
        "lane": (3, "Lane"),
        "road_line": (4, "Line"),
        "road_edge": (5, "Line"),
        "stop_sign": (7, "StopSign"),
        "crosswalk": (8, "Area"),
        "driveway": (10, "Area"),
    },
    "Lane": {"type": (2, "int32"), "interpolating": (3, "bool"), "polyline": (8, "MapPoint*")},
    "Line": {"type": (1, "int32"), "polyline": (2, "MapPoint*")},
    "StopSign": {"lane": (1, "int64*"), "position": (2, "MapPoint")},
    "Area": {"polygon": (1, "MapPoint*")},
    "MapPoint": {"x": (1, "double"), "y": (2, "double"), "z": (3, "double")},
}


def _scenario_class() -> Any:
    declared = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="scenario.proto", syntax="proto2")
    for message_name, fields in MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, (number, spelled) in fields.items():
            kind = spelled.removesuffix("*")
            label = declared.LABEL_OPTIONAL if kind == spelled else declared.LABEL_REPEATED
            field = message.field.add(name=name, number=number, label=label)
            if kind in MESSAGES:
                field.type, field.type_name = declared.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = declared.Type.Value(f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Scenario"))


Scenario = _scenario_class()
