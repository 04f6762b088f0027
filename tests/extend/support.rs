//! The environments of the tests of `rungs extend`.

use crate::support::Sandbox;

/// A cue, a hall and a choice, repeated. The observations have no names.
pub(super) const MAZE: &str = "discount: 0.8
states: begin cue-l cue-r choice-l choice-r
actions: left right
observations: 4
start: begin
T: * : begin : cue-l 0.5
T: * : begin : cue-r 0.5
T: * : cue-l : choice-l 1
T: * : cue-r : choice-r 1
T: * : choice-l : begin 1
T: * : choice-r : begin 1
O: * : begin : 3 1
O: * : cue-l : 0 1
O: * : cue-r : 1 1
O: * : choice-l : 2 1
O: * : choice-r : 2 1
R: * : choice-l : * : * -1
R: * : choice-r : * : * -1
R: left : choice-l : * : * 1
R: right : choice-r : * : * 1
";

/// A cue in one of two columns determines the rewarded action two steps later. From the step
/// `sys.argv[2]` on, the environment behaves as `sys.argv[1]` says.
const ENVIRONMENT: &str = r#"
import json, random, sys, time
behaviour, first_step, step_count = sys.argv[1], int(sys.argv[2]), 0
for line in sys.stdin:
    request = json.loads(line)
    if request["request"] == "spaces":
        columns = [{"name": "position", "values": 3}, {"name": "cue", "values": ["a", "b", "none"]}]
        response = {"observations": columns, "actions": [0, [1, 2]]}
    elif request["request"] == "reset":
        cue, position = random.Random(request["seed"]).choice("ab"), 0
        response = {"observation": [0, cue]}
    else:
        step_count, position = step_count + 1, position + 1
        is_correct = request["action"] == {"a": 0, "b": [1, 2]}[cue]
        observation = {"position": position % 3, "cue": "none"}
        response = {"observation": observation, "reward": 0.1 * is_correct * (position == 3), "terminated": position == 3}
        if step_count > first_step:
            if behaviour == "raise": raise ValueError("the motor stalled")
            if behaviour == "hang": time.sleep(60)
            if behaviour == "slow": open("started", "w").close(); time.sleep(60)
            if behaviour == "print": print("debugging")
            if behaviour == "error": response = {"error": "KeyError: 7"}
            if behaviour == "nan": response["reward"] = float("nan")
            if behaviour == "huge": response["reward"] = 1e300
            if behaviour == "outside": observation["position"] = 3
            if behaviour == "short": response["observation"] = [1]
            if behaviour == "done": response["done"] = response.pop("terminated")
            if behaviour == "typo": response["Terminted"] = response.pop("terminated")
            if behaviour == "unrewarded": response["reward"] = 0
            if behaviour == "inverted": response["reward"] = 0.1 * (position == 3) - response["reward"]
    print(json.dumps(response))
"#;

/// Writes the environment that adopts `behaviour` after `step_count` steps, and returns its flag.
pub(super) fn write_environment(sandbox: &Sandbox, behaviour: &str, step_count: u32) -> String {
    sandbox.write_file("environment.py", ENVIRONMENT);
    format!("--command 'python3 environment.py {behaviour} {step_count}'")
}
