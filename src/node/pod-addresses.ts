import { Pods } from "../kube/kinds.js";
import { indexOf, keysFrom, type View } from "../runtime/view.js";

const podsByAddress = indexOf(Pods, (pod) => keysFrom(pod.status?.podIP));
const FIRST_BLOCK = 244;
const HOSTS_PER_SUBNET = 250;
const CAPACITY = (256 - FIRST_BLOCK) * 256 * HOSTS_PER_SUBNET;

/** Hands out pod addresses in turn from 10.244.0.2 up, passing over those in use. */
export class PodAddresses {
  private next = 0;

  take(view: View): string {
    for (;;) {
      const subnet = Math.floor(this.next / HOSTS_PER_SUBNET);
      const address = `10.${FIRST_BLOCK + (subnet >> 8)}.${subnet & 255}.${2 + (this.next % HOSTS_PER_SUBNET)}`;
      this.next = (this.next + 1) % CAPACITY;
      if (view.count(podsByAddress, address) === 0) return address;
    }
  }
}
