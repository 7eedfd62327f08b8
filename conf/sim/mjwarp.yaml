# MuJoCo Warp. Room per env; it doubles whenever a contact is lost.
contacts: 32
constraints: 128
deterministic: false
