<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22" styleCategories="Symbology">
  <pipe>
    <rasterrenderer type="singlebandgray" grayBand="1" opacity="1" gradient="{{ 'WhiteToBlack' if is_negative else 'BlackToWhite' }}">
      <minMaxOrigin>
        <limits>CumulativeCut</limits>
        <extent>UpdatedCanvas</extent>
        <statAccuracy>Estimated</statAccuracy>
        <cumulativeCutLower>0.01</cumulativeCutLower>
        <cumulativeCutUpper>0.99</cumulativeCutUpper>
      </minMaxOrigin>
      <contrastEnhancement>
        <minValue>{{ black }}</minValue>
        <maxValue>{{ white }}</maxValue>
        <algorithm>StretchToMinimumMaximum</algorithm>
      </contrastEnhancement>
    </rasterrenderer>
  </pipe>
</qgis>
