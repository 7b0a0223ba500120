<!DOCTYPE qgis PUBLIC 'http://mrcc.com/qgis.dtd' 'SYSTEM'>
<qgis version="3.22" styleCategories="Symbology|Labeling" labelsEnabled="{{ 1 if label else 0 }}">
  <renderer-v2 type="RuleRenderer">
    <rules key="root">
{% for title, filter, _ in rules %}
      <rule key="rule{{ loop.index }}" symbol="{{ loop.index }}" label="{{ title }}" filter="{{ filter }}"/>
{% endfor %}
    </rules>
    <symbols>
{% for _, _, layers in rules %}
      <symbol name="{{ loop.index }}" type="{{ 'marker' if layers[0]['class'] == 'SimpleMarker' else 'fill' }}">
{% for layer in layers %}
        <layer class="{{ layer['class'] }}" enabled="1">
          <Option type="Map">
{% for name, value in layer.items() if name != "class" %}
            <Option type="QString" name="{{ name }}" value="{{ value }}"/>
{% endfor %}
          </Option>
{% if layer.get("size_unit") %}
          <data_defined_properties>
            <Option type="Map">
              <Option type="Map" name="properties">
                <Option type="Map" name="size">
                  <Option type="bool" name="active" value="true"/>
                  <Option type="QString" name="expression" value="1.5 * coalesce(diameter_m, 8)"/>
                  <Option type="int" name="type" value="3"/>
                </Option>
              </Option>
              <Option type="QString" name="type" value="collection"/>
            </Option>
          </data_defined_properties>
{% endif %}
        </layer>
{% endfor %}
      </symbol>
{% endfor %}
    </symbols>
  </renderer-v2>
{% if label %}
  <labeling type="simple">
    <settings>
      <text-style fieldName="{{ label }}" isExpression="1" fontSize="{{ 9 if most_scale else 10 }}" fontWeight="75" textColor="{{ ink }}" textOpacity="1">
        <text-buffer bufferDraw="1" bufferSize="0.8" bufferSizeUnits="MM" bufferColor="255,255,255,255" bufferOpacity="1"/>
      </text-style>
      <placement placement="{{ 6 if most_scale else 0 }}" dist="{{ 2 if most_scale else 0 }}" distUnits="MM" centroidInside="1" priority="{{ 4 if most_scale else 9 }}"/>
      <rendering drawLabels="1" scaleVisibility="{{ 1 if most_scale else 0 }}" scaleMin="0" scaleMax="{{ most_scale }}"/>
    </settings>
  </labeling>
{% endif %}
</qgis>
