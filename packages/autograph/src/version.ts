/** Of the calls that converted code makes to the runtime. A library may be published in converted form. */
export const CODE_VERSION = 2;
