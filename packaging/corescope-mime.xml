<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-corescope-segment">
    <comment>corescope recording</comment>
    <icon name="corescope"/>
    <glob pattern="*.cseg"/>
    <magic><match type="string" offset="0" value="\211CSCOPE\n"/></magic>
  </mime-type>
</mime-info>
