export interface InventoryMember {
  /** The inventory's own name for it. Nothing resolves it. */
  name: string;
  hostname: string;
  /** The machine's address. It dials from there. */
  ip: string;
  bindAddress: string;
  /** Where the others dial it. Left out, they dial `ip`. */
  accessAddress?: string;
}

/** What a certificate generator is given. */
export interface Inventory {
  format: 1;
  members: InventoryMember[];
  /** An empty folder for its output. */
  dir: string;
}
