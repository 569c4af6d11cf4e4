// The most that tutti accepts. Past a limit the gang waits with a message, and all else goes on.

export const LARGEST_GANG = 1_000_000;
/** Gangs named in one list of links. */
export const LARGEST_LINK_SET = 1_000;
/** Roles, task groups, subgroups or subgroup policies in one gang. */
export const LARGEST_ROLE_LIST = 1_000;
/** Characters in an annotation that holds JSON. */
export const LONGEST_ANNOTATION = 128 * 1024;
/** Characters in the name of a gang or a queue, as for the name of an object. */
export const LONGEST_NAME = 253;
