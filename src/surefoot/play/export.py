"""A policy as one ONNX file, with its normaliser, its ABI and the metadata that mjlab writes."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper

from surefoot.core import files
from surefoot.core.errors import SurefootError
from surefoot.core.selectors import select
from surefoot.play import unitree
from surefoot.runs.checkpoint import Checkpoint, section
from surefoot.runs.foreign import ABI_KEY
from surefoot.runs.policy import RMS_EPSILON, Policy
from surefoot.task.plan import Plan

OPSET, IR_VERSION = 18, 8
TOLERANCE = 1e-3  # between the file's actions and the live policy's
MJLAB_NAMES = {
    "last_action": "actions",
    "velocity_command": "command",
    "clip_joints": "command",
    "clip_anchor_ori_b": "motion_anchor_ori_b",
    "clip_anchor_pos_b": "motion_anchor_pos_b",
}
CLIP_OUTPUTS = ("joint_pos", "joint_vel", "body_pos_w", "body_quat_w", "body_lin_vel_w", "body_ang_vel_w")


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Inputs are the names of earlier results, or arrays."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        name = name or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [name], **attributes))
        return name

    def _constant(self, value: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), f"constant_{len(self.constants)}"))
        return str(self.constants[-1].name)


def export(saved: Checkpoint, plan: Plan, run: str, out: Path, for_unitree: bool) -> list[Path]:
    if out.suffix != ".onnx":
        raise SurefootError(f"--out must end in .onnx, not {out}")
    extra = {out.with_name("deploy.yaml"): unitree.deploy_yaml(plan).encode()} if for_unitree else {}
    # Unitree's controller feeds one input, and reads a clip from its own file.
    data = _model(saved.policy, plan, run, with_clip=not for_unitree).SerializeToString()
    _verify(data, saved)
    written = {out: data, **extra}
    for path, content in written.items():
        files.write_bytes(path, content)
    return [*written]


def _model(policy: Policy, plan: Plan, run: str, with_clip: bool) -> onnx.ModelProto:
    def port(name: str, *shape: int | str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    graph, metadata = _Graph(), _metadata(plan, run)
    graph.add("Identity", _add_layers(graph, policy), name="actions")
    inputs, outputs = [port("obs", 1, policy.sizes[0])], [port("actions", 1, policy.sizes[1])]
    tables, scene = plan.scene.source.tables, plan.scene
    if with_clip and "motion.last" in tables:
        if len(tables["motion.starts"]) > 1:
            metadata["clip_starts"] = tables["motion.starts"].tolist()
        tracked, anchor = (
            select(scene.groups.get(key, scene.bodies[0]), scene.bodies, "body", key)
            for key in ("tracked", "anchor")
        )
        metadata |= {
            "anchor_body_name": scene.bodies[anchor[0]],
            "body_names": [scene.bodies[b] for b in tracked],
        }
        metadata["command_names"] = [*metadata["command_names"], "motion"]
        step = graph.add("Cast", graph.add("Squeeze", "time_step", [1]), to=onnx.TensorProto.INT64)
        frame = graph.add("Clip", step, 0, len(tables["motion.last"]) - 1)
        inputs.append(port("time_step", 1, 1))
        for name in CLIP_OUTPUTS:
            values = tables[f"motion.{name}"][:, tracked if name.startswith("body") else slice(None)]
            outputs.append(port(graph.add("Gather", values, frame, name=name), 1, *values.shape[1:]))
    model = helper.make_model(
        helper.make_graph(graph.nodes, "policy", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="surefoot",
    )
    helper.set_model_props(model, {key: _text(value) for key, value in metadata.items()})
    onnx.checker.check_model(model)
    return model


def _add_layers(graph: _Graph, policy: Policy) -> str:
    x = kept = "obs"
    for operation, tensors in policy.layers:
        arrays = [tensor.numpy() for tensor in tensors]
        if operation == "affine":
            x = graph.add("Add", graph.add("Mul", x, arrays[0]), arrays[1])
        elif operation == "linear":
            x = graph.add("Gemm", x, *arrays, transB=1)
        elif operation == "silu":
            x = graph.add("Mul", x, graph.add("Sigmoid", x))
        elif operation == "rms_norm":
            square = graph.add("ReduceMean", graph.add("Mul", x, x), [1])
            x = graph.add("Div", x, graph.add("Sqrt", graph.add("Add", square, np.float32(RMS_EPSILON))))
        elif operation == "keep":
            kept = x
        else:
            x = graph.add(operation.title(), x, *[kept] * (operation == "add"))
    return x


def _metadata(plan: Plan, run: str) -> dict[str, Any]:
    observations, actions, joints = plan.abi["observations"], plan.abi["actions"], plan.actions.joints

    def per_joint(key: str) -> list[float]:
        return [value for action in actions for value in action[key]]

    def nominal(key: str) -> list[float]:
        return [float(plan.scene.nominal[key][plan.scene.joints.index(joint)]) for joint in joints]

    return {
        ABI_KEY: json.dumps(plan.abi),
        "surefoot_format": 1,
        "surefoot_fingerprint": plan.fingerprint,
        "control_dt": plan.dt,
        "run_path": run,
        "joint_names": joints,
        "joint_stiffness": per_joint("stiffness"),
        "joint_damping": per_joint("damping"),
        "joint_effort_limit": nominal("effort_limit"),
        "joint_armature": nominal("armature"),
        "default_joint_pos": nominal("default_joint_pos"),
        "action_scale": per_joint("scale"),
        "command_names": [*plan.spec.commands],
        "observation_names": [MJLAB_NAMES.get(o["term"], o["term"]) for o in observations],
        "observation_terms_scale": [o["scale"] for o in observations],
        "observation_terms_clip": [o["clip"] or [-np.inf, np.inf] for o in observations],
        "observation_terms_flatten_history_dim": [1] * len(observations),
        "observation_terms_history_length": [o["history"] * (o["history"] > 1) for o in observations],
        "observation_history_lengths": [o["history"] for o in observations],
    }


def _text(value: Any, separator: str = ",") -> str:
    return separator.join(_text(item, ";") for item in value) if isinstance(value, list) else str(value)


def _verify(data: bytes, saved: Checkpoint) -> None:
    """Compare on observations from the run, and on random ones of the sizes that it has seen."""
    scale, shift = saved.policy.layers[0][1]
    random = (torch.randn(32, len(scale), generator=torch.Generator().manual_seed(0)) - shift) / scale
    obs = torch.cat([random, section(saved.state, "env.obs.").get("actor", random)[:32]])
    session = onnxruntime.InferenceSession(data, providers=["CPUExecutionProvider"])
    rest = {port.name: np.zeros((1, 1), np.float32) for port in session.get_inputs()[1:]}
    actions = np.concatenate([session.run(["actions"], {"obs": row[None].numpy(), **rest})[0] for row in obs])
    if not np.allclose(actions, saved.policy(obs).numpy(), atol=TOLERANCE, rtol=TOLERANCE):
        raise SurefootError(
            "the exported network does not give the live policy's actions; nothing was written"
        )
