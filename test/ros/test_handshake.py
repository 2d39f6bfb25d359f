from ros.robot import PATIENCE_S

from lifecycle_msgs.srv import GetState

from metricloc_ros.handshake import shake_hands


def test_a_lost_response_is_asked_for_again(new_robot):
    service = new_robot.node.create_service(GetState, "vpr/get_state", lambda _, reply: reply)
    send, lost = service.send_response, []
    service.send_response = lambda *reply: send(*reply) if lost else lost.append(reply)
    assert shake_hands(new_robot.node, new_robot.spin, PATIENCE_S)
    assert len(lost) == 1


def test_it_gives_up_on_a_node_that_is_not_there(new_robot):
    assert not shake_hands(new_robot.node, new_robot.spin, 0.2)
